// Package promises has no code. Its tests hold every version to what earlier ones exported and stored, and the
// packages to their floors. `go test ./internal/promises -update` adds what is new to the listings.
package promises
