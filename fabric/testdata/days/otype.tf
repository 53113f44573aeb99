@node
@valueType=str

1-6	tick
7-9	day
10-11	storm
