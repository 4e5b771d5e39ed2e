from tuplet.review.word_index import WordIndex


def test_whole_words_are_found_before_their_starts():
    index = WordIndex(lambda: ["purple1 kicks", "Purple10 kick", "Zürich boxes", "東京に行く"])
    queries = ["purple1", "purple", "kick", "KICKS purple10", "zurich box", "東京", "urple"]
    assert list(map(index.find, queries)) == [[0], [0, 1], [0, 1], [1], [2], [3], []]
