"""Pretrained networks: getting them, running them, and keeping their vectors.

Getting a model:
    pretrained    one exact model, by its name and revision, and its files
    downloads     only the parts of a default model that a job needs
    privacy       turn off the dependencies' usage reports

A default model is written as an OpenVINO graph straight from its weights, with no need of torch:
    graphs        the layers of a transformer
    siglip        the default photo and text towers
    quantisation  linear layers in int8

Any other model, and any model on a GPU, is loaded in torch:
    networks      load a model
    towers        the two towers of a CLIP-family model
    export        convert one to OpenVINO, for the CPU

Running a network:
    devices       what this machine has
    geometry      resize and crop a picture to the network's input
    runtime       one interface over OpenVINO and torch

Keeping the results:
    cache         the cache's folder
    store         vectors, by their content's digest
"""
