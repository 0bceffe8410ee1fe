"""What every other package stands on: arrays, files, parallel work, storage and the cache."""
