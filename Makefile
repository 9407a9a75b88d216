# For OpenBench, which builds with: make EXE=NAME [EVALFILE=NETWORK.pb.gz]
# It unpacks a zip, which drops the scripts' run bits, so they are started through bash.
EXE ?= salvo

.PHONY: $(EXE)
$(EXE):
	bash scripts/build build -Dnetwork=$(abspath $(EVALFILE))
	cp build/salvo $@
