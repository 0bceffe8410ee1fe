# The papers' corpora, as LDC distributes them. Their folders are parameters.

callfriend:
  type: spoken_lid.project.datasets.LdcDataset
  corpus: callfriend
  location: ${globals:ldc.callfriend,null}
  metadata: {kedro-viz: {layer: raw}}

lre96:
  type: spoken_lid.project.datasets.LdcDataset
  corpus: lre96
  location: ${globals:ldc.lre96,null}
  metadata: {kedro-viz: {layer: raw}}

lre03:
  type: spoken_lid.project.datasets.LdcDataset
  corpus: lre03
  location: ${globals:ldc.lre03,null}
  metadata: {kedro-viz: {layer: raw}}

lre05:
  type: spoken_lid.project.datasets.LdcDataset
  corpus: lre05
  location: ${globals:ldc.lre05,null}
  metadata: {kedro-viz: {layer: raw}}
