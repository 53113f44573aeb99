// Package endtoend has no code. Its tests take whole jobs through the facade on failing disks, over failing networks,
// on damaged datasets and in several volumes.
package endtoend
