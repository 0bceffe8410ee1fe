"""w2v-BERT 2.0, a conformer that was pretrained on 143 languages without labels."""
