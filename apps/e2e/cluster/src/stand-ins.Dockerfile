# Stands in for the public images of Redis, etcd and the kubelet's sandbox, with Debian's builds of the programs.
FROM localhost/node-base
RUN apt-get update \
  && apt-get install --yes --no-install-recommends etcd-client etcd-server redis-server \
  && rm -rf /var/lib/apt/lists/* /var/cache/apt /etc/redis
CMD ["sleep", "infinity"]
