"""The fuzzer: generators of modules, mutators of seeds, and the search that steers them."""
