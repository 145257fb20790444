"""The lab's servers, and the clients, proxy and workload that tests use on them."""
