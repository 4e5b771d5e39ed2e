"""The local app of `tuplet review`.

server.py                            HTTP: the guards, and the routes to a session
session.py                           what the page may ask, of photos and of texts alike
photos.py, texts.py                  the two kinds of session
photo_library.py, text_library.py    all that a session asks of its model
answers_file.py                      the answers, on disk
templates/                           the page, which extends those of `tuplet.results`
"""
