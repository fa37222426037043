stele_layer(pipeline USES column)
