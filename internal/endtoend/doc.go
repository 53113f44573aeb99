// Package endtoend has no code. Its tests take whole jobs through the facade on failing disks, over failing networks
// and in several volumes.
package endtoend
