#!/bin/sh
# runc for buildah, which copies a step's output and errors from two pipes and so splices their lines together.
case " $* " in
*" create "*) exec runc "$@" 2>&1 ;;
*) exec runc "$@" ;;
esac
