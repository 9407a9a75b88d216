# For OpenBench, which builds with: make EXE=NAME [EVALFILE=NETWORK.pb.gz]
EXE ?= salvo

.PHONY: $(EXE)
$(EXE):
	scripts/build build -Dnetwork=$(abspath $(EVALFILE))
	cp build/salvo $@
