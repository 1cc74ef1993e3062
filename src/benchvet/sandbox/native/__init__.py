"""The daemonless sandbox: buildah, crun or runc, overlayfs and slirp4netns."""
