# Every artifact of a run. Besides globals.yml, `globals` holds the parameters, and the folders of
# the experiment and the cache. {name} is a system, a front end or a fusion.

_layers:
  - &raw {kedro-viz: {layer: raw}}
  - &intermediate {kedro-viz: {layer: intermediate}}
  - &primary {kedro-viz: {layer: primary}}
  - &feature {kedro-viz: {layer: feature}}
  - &model_input {kedro-viz: {layer: model_input}}
  - &models {kedro-viz: {layer: models}}
  - &model_output {kedro-viz: {layer: model_output}}
  - &reporting {kedro-viz: {layer: reporting}}

corpus:
  type: spoken_lid.project.datasets.CorpusDataset
  location: ${globals:corpus.path,null}
  settings: ${globals:corpus}
  metadata: *raw

other_languages:
  type: spoken_lid.project.datasets.CorpusDataset
  location: ${globals:out_of_set.corpus,null}
  metadata: *raw

phone_recordings:
  type: spoken_lid.project.datasets.CorpusDataset
  location: ${globals:recognizers.corpus,null}
  metadata: *raw

cache:
  type: spoken_lid.project.datasets.CacheDataset
  location: ${globals:cache}

"{source}_corpus":
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/01_raw/{source}_corpus.parquet
  metadata: *raw

audio_settings:
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/02_intermediate/audio_settings.safetensors
  metadata: *intermediate

manifest:
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/02_intermediate/manifest.parquet
  metadata: *intermediate

skipped:
  type: spoken_lid.project.datasets.CsvDataset
  filepath: ${globals:experiment}/02_intermediate/skipped.csv
  metadata: *intermediate

cuts:
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/02_intermediate/cuts.parquet
  metadata: *intermediate

"{split}_split":
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/02_intermediate/{split}.parquet
  metadata: *intermediate

other_sessions:
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/02_intermediate/other_sessions.parquet
  metadata: *intermediate

"sessions@table":
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/03_primary/sessions.parquet
  metadata: *primary

"sessions@arrays":
  type: spoken_lid.project.datasets.SessionsDataset
  filepath: ${globals:experiment}/03_primary/sessions.parquet
  metadata: *primary

"test_sessions@table":
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/03_primary/test_sessions.parquet
  metadata: *primary

"test_sessions@arrays":
  type: spoken_lid.project.datasets.SessionsDataset
  filepath: ${globals:experiment}/03_primary/test_sessions.parquet
  metadata: *primary

recognizer_rows:
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/03_primary/recognizer_rows.parquet
  metadata: *primary

model_settings:
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/03_primary/model_settings.safetensors
  metadata: *primary

fold_notes:
  type: spoken_lid.project.datasets.JsonDataset
  filepath: ${globals:experiment}/03_primary/fold_notes.json
  metadata: *primary

"{name}.front_end":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/04_feature/{name}/front_end.safetensors
  metadata: *feature

"{name}.records":
  type: spoken_lid.project.datasets.RecordsDataset
  filepath: ${globals:experiment}/04_feature/{name}/records.parquet
  metadata: *feature

"{name}.test_records":
  type: spoken_lid.project.datasets.RecordsDataset
  filepath: ${globals:experiment}/04_feature/{name}/test_records.parquet
  metadata: *feature

"{name}.vectorizer":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/05_model_input/{name}/vectorizer.safetensors
  metadata: *model_input

"{name}.vectors@matrix":
  type: spoken_lid.project.datasets.VectorsDataset
  filepath: ${globals:experiment}/05_model_input/{name}/vectors
  metadata: *model_input

"{name}.vectors@space":
  type: spoken_lid.project.datasets.SpaceDataset
  filepath: ${globals:experiment}/05_model_input/{name}/vectors
  sessions: ${globals:experiment}/03_primary/sessions.parquet
  metadata: *model_input

"{name}.cost":
  type: spoken_lid.project.datasets.JsonDataset
  filepath: ${globals:experiment}/06_models/{name}/cost.json
  metadata: *models

"{name}.ranking":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/06_models/{name}/ranking.safetensors
  metadata: *models

"{name}.partitions":
  type: spoken_lid.project.datasets.CsvDataset
  filepath: ${globals:experiment}/06_models/{name}/partitions.csv
  numbers: [rank, da]
  metadata: *models

"{name}.codes":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/06_models/{name}/codes.safetensors
  metadata: *models

"{name}.system":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/06_models/{name}/system.safetensors
  metadata: *models

"{name}.scores":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/06_models/{name}/scores.safetensors
  metadata: *models

"{name}.test_scores":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/06_models/{name}/test_scores.safetensors
  metadata: *models

"{name}.calibration":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/06_models/{name}/calibration.safetensors
  metadata: *models

"{name}.card":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/06_models/{name}/card.safetensors

"{name}.model":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/06_models/{name}.model

"{name}.trials":
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/07_model_output/{name}/trials.parquet
  metadata: *model_output

"{name}.parameters":
  type: spoken_lid.project.datasets.JsonDataset
  filepath: ${globals:experiment}/07_model_output/{name}/parameters.json

"{name}.timings":
  type: spoken_lid.project.datasets.JsonDataset
  filepath: ${globals:experiment}/07_model_output/{name}/timings.json

"{name}.nist_results":
  type: spoken_lid.project.datasets.TextFolderDataset
  filepath: ${globals:experiment}/07_model_output/{name}/nist
  metadata: *model_output

"{name}.results":
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/08_reporting/{name}/results.parquet
  metadata: *reporting

"{name}.det_curves":
  type: spoken_lid.project.datasets.FigureDataset
  filepath: ${globals:experiment}/08_reporting/{name}/det_curves.png
  metadata: *reporting

"{name}.notes":
  type: spoken_lid.project.datasets.JsonDataset
  filepath: ${globals:experiment}/08_reporting/{name}/notes.json
  metadata: *reporting

"{name}.summary":
  type: spoken_lid.project.datasets.TextDataset
  filepath: ${globals:experiment}/08_reporting/{name}/summary.txt
  metadata: *reporting

"{name}.report":
  type: spoken_lid.project.datasets.TextDataset
  filepath: ${globals:experiment}/08_reporting/{name}.html
  metadata: *reporting

"{name}.points":
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/07_model_output/{name}/points.parquet
  metadata: *model_output

"{name}.findings":
  type: spoken_lid.project.datasets.CsvDataset
  filepath: ${globals:experiment}/08_reporting/{name}/findings.csv
  metadata: *reporting

"{name}.{table}_table":
  type: spoken_lid.project.datasets.CsvDataset
  filepath: ${globals:experiment}/08_reporting/{name}/{table}_table.csv
  metadata: *reporting

# For the pipelines `grow` and `ready`.
base_model:
  type: spoken_lid.project.datasets.ModelDataset
  location: ${globals:grow.model,null}
  metadata: *raw

base_audio:
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/01_raw/base_audio.safetensors
  metadata: *raw

added_corpus:
  type: spoken_lid.project.datasets.AddedCorpusDataset
  location: ${globals:corpus.path,null}
  settings: ${globals:corpus}
  metadata: *raw

"{name}.sessions@table":
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/03_primary/{name}/sessions.parquet
  metadata: *feature

"{name}.sessions@arrays":
  type: spoken_lid.project.datasets.SessionsDataset
  filepath: ${globals:experiment}/03_primary/{name}/sessions.parquet
  metadata: *feature

"{name}.record_paths":
  type: spoken_lid.project.datasets.JsonDataset
  filepath: ${globals:experiment}/04_feature/{name}/record_paths.json
  metadata: *feature

"{name}.test_record_paths":
  type: spoken_lid.project.datasets.JsonDataset
  filepath: ${globals:experiment}/04_feature/{name}/test_record_paths.json
  metadata: *feature

"{name}.growth_trials":
  type: spoken_lid.project.datasets.TableDataset
  filepath: ${globals:experiment}/07_model_output/{name}/growth_trials.parquet
  metadata: *model_output

"{name}.growth":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/06_models/{name}/growth.safetensors
  metadata: *models

"{name}.plain_model":
  type: spoken_lid.project.datasets.StoredDataset
  filepath: ${globals:experiment}/06_models/{name}/plain_model.safetensors
  metadata: *models

# The hooks fill this as the nodes run.
timings:
  type: MemoryDataset
  copy_mode: assign
