package fabric_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timeloom/timeloom/fabric"
	"github.com/timeloom/timeloom/internal/testenv"
)

// mapped returns what each node of from is in to, or 0.
func mapped(t *testing.T, from, to string) []int {
	t.Helper()
	m := must(fabric.NewMap(t.Context(), open(t, from), open(t, to)))(t)
	var nodes []int
	for node := 1; m.Knows(node); node++ {
		other, _ := m.Node(node)
		nodes = append(nodes, other)
	}
	return nodes
}

func TestMapInEveryDirection(t *testing.T) {
	work := days.save(t)
	dirs := extract(t, work, volumes("a=mon", "b=wed,tue"))
	a, b, ab := dirs[0], dirs[1], collect(t, "ab", nil, dirs...)
	equal(t, "volume to work", mapped(t, b, work), []int{5, 6, 3, 4, 8, 9, 10, 11})
	equal(t, "work to volume", mapped(t, work, b), []int{0, 0, 3, 4, 1, 2, 0, 5, 6, 7, 8})
	equal(t, "volume to collection", mapped(t, b, ab), []int{3, 4, 5, 6, 8, 9, 10, 11})
	equal(t, "collection to volume", mapped(t, ab, b), []int{0, 0, 1, 2, 3, 4, 0, 5, 6, 7, 8})
	equal(t, "collection to work", mapped(t, ab, work), []int{1, 2, 5, 6, 3, 4, 7, 8, 9, 10, 11})
	equal(t, "volume to volume", mapped(t, a, b), []int{0, 0, 0, 7})
	equal(t, "a volume of the collection", mapped(t, extract(t, ab, volumes("c=wed"))[0], ab), []int{3, 4, 9, 11})

	ctx, said := testenv.Listen(t)
	must(fabric.NewMap(ctx, open(t, a), open(t, nights.save(t))))(t)
	said.Want(t, "their text or headings differ")
	_, err := fabric.NewMap(ctx, open(t, a), open(t, days.with(files{"oslots": edges + "7⇥1 / 2-4 / 5-6 / 2-3 / 6"}).save(t)))
	assert.ErrorContains(t, err, "not of one work")
}

func TestCarry(t *testing.T) {
	work := days.save(t)
	dirs := extract(t, work, volumes("a=mon", "b=wed,tue"))
	files{"mood": strNodes + "3⇥calm / wild"}.saveIn(t, dirs[0])
	files{"mood": strNodes + "dry / 7⇥tame", "after": edges + "6⇥5", "name": strNodes + "6⇥Wed"}.saveIn(t, dirs[1])
	from := []*fabric.Dataset{open(t, dirs[0]), open(t, dirs[1])}

	ctx, said := testenv.Listen(t)
	module := filepath.Join(t.TempDir(), "module")
	equal(t, "carried", must(fabric.Carry(ctx, from, open(t, work), module, nil))(t), []string{"after", "mood"})
	wantLines(t, module, files{"mood": "5⇥dry / 7⇥calm / 10⇥wild", "after": "9⇥8"})
	said.Want(t, "another value than an earlier source")

	must(fabric.Carry(ctx, from[1:], open(t, work), module, &fabric.CarryOptions{Only: []string{"name"}, Overwrite: fabric.OverwriteReplace}))(t)
	wantLines(t, module, files{"name": "7⇥mon / tue / Wed"})
	equal(t, "metadata", meta(t, module, "name"), map[string]string{})

	down := filepath.Join(t.TempDir(), "down")
	must(fabric.Carry(ctx, []*fabric.Dataset{open(t, days.with(files{"rain": intNodes + "1 / 2 / 3"}).save(t))}, from[0], down, nil))(t)
	wantLines(t, down, files{"rain": "1 / 2"})
	said.Want(t, "1 values or edges are about nodes")

	_, err := fabric.Carry(ctx, from, open(t, work), work, &fabric.CarryOptions{Overwrite: fabric.OverwriteReplace})
	assert.ErrorContains(t, err, "would delete the input")
	_, err = fabric.Carry(ctx, from, open(t, work), t.TempDir(), &fabric.CarryOptions{Only: []string{"owork"}})
	assert.ErrorContains(t, err, "not among the features")
}
