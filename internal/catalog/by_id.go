package catalog

const idsPerPage = 32

// byID holds objects by their IDs. Reads mostly go through IDs in order, and then a page of neighbours spares the
// cache miss that a large map has on every lookup.
type byID[T any] struct {
	pages    map[int64]*[idsPerPage]*T
	last     *[idsPerPage]*T
	lastPage int64
}

func (t *byID[T]) page(id int64) *[idsPerPage]*T {
	if number := id &^ (idsPerPage - 1); t.last == nil || t.lastPage != number {
		t.last, t.lastPage = t.pages[number], number
	}
	return t.last
}

func (t *byID[T]) get(id int64) *T {
	if page := t.page(id); page != nil {
		return page[id&(idsPerPage-1)]
	}
	return nil
}

func (t *byID[T]) put(id int64, object *T) {
	if t.page(id) == nil {
		if t.pages == nil {
			t.pages = map[int64]*[idsPerPage]*T{}
		}
		t.last = new([idsPerPage]*T)
		t.pages[t.lastPage] = t.last
	}
	t.last[id&(idsPerPage-1)] = object
}
