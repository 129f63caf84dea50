"""Every public call beside its fastest peer, at three sizes. Each area lists its `RACES`."""
