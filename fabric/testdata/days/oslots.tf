@edge
@valueType=str

7	1-2
3-4
5-6
2-3
6
