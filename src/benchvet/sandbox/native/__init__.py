"""The daemonless sandbox: buildah, runc, overlayfs and slirp4netns."""
