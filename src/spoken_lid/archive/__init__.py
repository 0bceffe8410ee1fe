"""Work on whole collections: labelling an archive, and auditing a corpus's labels."""
