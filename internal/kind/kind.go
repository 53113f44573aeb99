// Package kind holds the kinds of error that packages below timef give, and that timef exports.
package kind

import "errors"

// ErrRegistry marks a registry or remote store that failed or refused.
var ErrRegistry = errors.New("registry failure")
