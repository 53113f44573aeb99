package timeloom

func orDefault[T any](opts *T) (options T) {
	if opts != nil {
		options = *opts
	}
	return options
}

// each translates a list. The result is never nil, so that JSON has a list.
func each[From, To any](items []From, translate func(From) To) []To {
	translated := make([]To, len(items))
	for i, item := range items {
		translated[i] = translate(item)
	}
	return translated
}
