# Give the folders here, or with --params ldc.callfriend=FOLDER. Only CallFriend is required.
ldc:
  callfriend: null
  lre96: null
  lre03: null
  lre05: null
