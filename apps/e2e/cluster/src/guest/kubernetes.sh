# Makes the guest a Kubernetes node. The harness adds /mnt/kubeconfig and /mnt/kubelet.json.
mkdir -p /etc/cni/net.d /etc/containerd /var/lib/kubelet/seccomp
for volume in $(seq 16); do mkdir -p "/volumes/$volume"; done
# Chromium's sandbox needs user namespaces, which the runtime's own profile forbids.
echo '{ "defaultAction": "SCMP_ACT_ALLOW" }' >/var/lib/kubelet/seccomp/chromium.json

cat >/etc/cni/net.d/pods.conflist <<END
{ "cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods", "isGateway": true, "hairpinMode": true,
  "ipam": { "type": "host-local", "subnet": "10.244.0.0/24", "routes": [{ "dst": "0.0.0.0/0" }] } }] }
END
iptables -t nat -A POSTROUTING -s 10.244.0.0/24 -o eth0 -j MASQUERADE

cat >/etc/containerd/config.toml <<END
version = 2
root = "/state/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.example/pause:1"
cni.bin_dir = "/usr/lib/cni"
cni.conf_dir = "/etc/cni/net.d"
registry.mirrors."*".endpoint = ["http://10.0.2.100:5000"]
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
END

cat >/etc/Corefile <<END
cluster.local {
  kubernetes cluster.local {
    kubeconfig /mnt/kubeconfig local
  }
}
. {
  template ANY ANY {
    rcode NXDOMAIN
  }
}
END

# Go's collector would take much of the emulated processors.
export GOGC=400
containerd >/var/log/containerd.log 2>&1 &
kube-proxy --kubeconfig /mnt/kubeconfig --hostname-override localhost --cluster-cidr 10.244.0.0/24 >/var/log/kube-proxy.log 2>&1 &
coredns -conf /etc/Corefile >/var/log/coredns.log 2>&1 &
(while :; do
  kubelet --config /mnt/kubelet.json --kubeconfig /mnt/kubeconfig --hostname-override localhost --node-ip 10.0.2.15 --housekeeping-interval 60s
  sleep 1
done) >/var/log/kubelet.log 2>&1 &
