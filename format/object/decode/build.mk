# Capstone is not linked: aarch64.c loads it on first use.
LIBRARIES += -lZydis
