package timeloom

// The types of this package are its own, and never aliases, so that no change to an internal one can change the API.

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
