package fabric

import (
	"bytes"
	"maps"
	"slices"
	"testing"
)

// FuzzFeature checks that whatever is read as a .tf file is written so that it reads back the same.
func FuzzFeature(f *testing.F) {
	for _, seed := range []string{
		"@node\n@valueType=str\n@key\n\nlo\n5,3\ta\\tb\\x\n\n12",
		"\ufeff@node\r\n@valueType=int\r\n\r\n4\r\n\r\n-02\r\n9-7\t+1_0",
		"@edge\n\n4\t1-2\n3\n\n",
		"@edge\n@edgeValues\n@valueType=int\n\n4\t7\n1-2\t3-9\t8\n1\t5\t\n3\t4-5",
		"@edge\n@edgeValues\n@valueType=str\n\n4\ta\n1\t2-6\t\\n",
		"@config\n@a=b=c\n\n",
		"@node\n@valueType=str\n\n2\t6,echo,v,i,None;3,cites,v,s,a;b,c",
		"@node\n@valueType=str\n@escaping=percent\n\n6,echo,v,s,a%2Cb,2;3,next,x,s,x",
	} {
		f.Add([]byte(seed))
	}
	const last = 60
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := newParser("f.tf", data)
		if err != nil {
			return
		}
		if items := *p; p.feature.Kind == KindNode {
			_, _ = parseParked(t.Context(), &items, 2) // it must not panic
		}
		first, err := p.readAll(t.Context(), last)
		if err != nil {
			return
		}
		var written bytes.Buffer
		if err := first.encode(&written); err != nil {
			t.Fatal(err)
		}
		if p, err = newParser("f.tf", written.Bytes()); err != nil {
			t.Fatal(err)
		}
		second, err := p.readAll(t.Context(), last)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range []*Feature{first, second} {
			delete(f.Meta, keyWrittenBy)
			delete(f.Meta, keyDateWritten)
		}
		if !maps.Equal(first.Meta, second.Meta) || !maps.Equal(maps.Collect(first.Values()), maps.Collect(second.Values())) ||
			!slices.Equal(slices.Collect(first.Edges()), slices.Collect(second.Edges())) {
			t.Fatalf("reads differently once written as:\n%s", written.Bytes())
		}
	})
}
