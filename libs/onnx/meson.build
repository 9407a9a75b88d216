sources = files('element_type.cc', 'exporter.cc', 'model_writer.cc', 'signature.cc')
