gctap_add_probe(node probe.c ../shared/probe.c)
