package catalog

// findCycle returns the lowest ID from which following parents never ends.
func findCycle(parents map[int64][]int64) (id int64, found bool) {
	waiting, children := map[int64]int{}, map[int64][]int64{}
	var ready []int64
	for child, ids := range parents {
		waiting[child] = len(ids)
		for _, parent := range ids {
			if children[parent] = append(children[parent], child); len(parents[parent]) == 0 && len(children[parent]) == 1 {
				ready = append(ready, parent)
			}
		}
	}
	for i := 0; i < len(ready); i++ {
		for _, child := range children[ready[i]] {
			if waiting[child]--; waiting[child] == 0 {
				ready = append(ready, child)
			}
		}
	}
	for child, count := range waiting {
		if count > 0 && (!found || child < id) {
			id, found = child, true
		}
	}
	return id, found
}
