"""From English captions to tuples. `extractor` holds `TupleExtractor`, which takes a caption through these steps.

1. `boilerplate` removes credits, datelines and camera settings.
2. `pieces` cuts each sentence into the encoder's pieces, and batches the sentences.
3. The network tags each word. `network` defines it in torch, and `graph` builds the same in OpenVINO, to run it.
4. `decoding` turns the tags into tuples.

To fit the network, `targets` turns written tuples into tags, and `training` learns those.
"""
