"""From a System to certified digits: its fixed point, its branches, the best λ, and series in α."""
