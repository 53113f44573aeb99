@edge
@edgeValues
@valueType=int

2	5
6	4
2	3	9
