@node
@valueType=str

7	mon
tue
wed
