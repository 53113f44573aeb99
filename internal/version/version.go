// Package version knows which Timeloom this is.
package version

// String returns the version, which the Python package shares.
func String() string { return "0.1.0" }
