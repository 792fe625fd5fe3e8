"""Short heavy rain: the deep belief network of Lu et al. (2018), its rivals, and ours."""
