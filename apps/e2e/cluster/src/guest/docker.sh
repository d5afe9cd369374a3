# Makes the guest a Docker host. The harness adds /mnt/first-port, from which Docker takes the ports that it chooses.
echo "$(cat /mnt/first-port) 65000" >/proc/sys/net/ipv4/ip_local_port_range
# Only the images are kept from earlier runs.
rm -rf /state/docker/containers /state/docker/volumes /state/docker/network
# Compose publishes on loopback, which the host's forwards do not reach.
for port in $(seq 8081 8086); do socat "TCP-LISTEN:$port,bind=10.0.2.15,fork,reuseaddr" "TCP:127.0.0.1:$port" 2>/dev/null & done
GOGC=400 dockerd --data-root /state/docker --host tcp://10.0.2.15:2375 --tls=false \
  --registry-mirror http://10.0.2.100:5000 --insecure-registry 10.0.2.100:5000 >/var/log/docker.log 2>&1 &
