package faults

// storageRootFaults each have their cause in one layer of a storage stack, or in one holder.
var storageRootFaults = []Fault{}
