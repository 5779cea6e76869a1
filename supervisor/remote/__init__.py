"""Sessions and evaluations on other machines: the executors, `relay worker`, and what the two ends tell each other."""
