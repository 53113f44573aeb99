// Package fabric reads and writes Text-Fabric datasets, cuts them into volumes and joins volumes into collections.
//
// A dataset is a directory with a .tf file per feature. [Open] reads the headers, the node types and the slots of
// each node; [Dataset.Read] reads one more feature. [Write] saves a dataset or a module.
//
// [Dataset.Extract] and [Collect] lose nothing: collecting all volumes gives the work again, up to renumbering.
// [NewMap] translates nodes between a work, its volumes and its collections, and [Carry] does so for whole features.
// All of them hold one feature per thread in memory, and write each directory whole or not at all.
//
// A dataset may have 100 million nodes, and a feature may take 1 GiB.
package fabric
