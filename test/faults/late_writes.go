package faults

// verdictFaults test the verdict on real storage: data that can still arrive, and bystanders that only look like writers.
var verdictFaults = []Fault{}
