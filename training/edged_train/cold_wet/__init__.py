"""The cold-wet index a day ahead: the four models of Qin et al., and ours."""
