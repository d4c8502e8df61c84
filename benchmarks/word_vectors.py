"""A project's word vectors against gensim's skip-gram on the same text, judged by people's scores.

    python benchmarks/word_vectors.py PROJECT --pairs wordsim353.tsv --analogies questions-words.txt

gensim gets the same words, from all the text, and its own defaults: 100 dimensions, a window of 5, 5 noise
words and 5 epochs. Both are scored by gensim's code, on the words that both know.
"""

import argparse
import contextlib
import re
import time
from pathlib import Path

from gensim.models import KeyedVectors, Word2Vec

from gradbook.data.corpus import read_corpus
from gradbook.features.words import split_words
from gradbook.params import load_params


def train_gensim(project: Path, by_line: bool, seed: int) -> KeyedVectors:
    with contextlib.chdir(project):
        text = "\n".join(read_corpus(load_params(Path("params.yaml"))).column("text"))
    sentences = split_words(re.split(r"\n" if by_line else r"\n\s*\n", text)).to_pylist()
    # gensim reads no more than 10,000 words of a sentence.
    pieces = [words[at : at + 10_000] for words in sentences for at in range(0, len(words), 10_000)]
    began = time.process_time()
    vectors = Word2Vec(pieces, sg=1, seed=seed, workers=1).wv
    print(f"gensim trained in {time.process_time() - began:.0f} CPU seconds.")
    return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=Path, help="a trained word_embedding project")
    parser.add_argument("--pairs", nargs="+", type=Path, default=[], help="word, word and score, by tabs")
    parser.add_argument("--analogies", type=Path, help="four words a line, under `: section` headings")
    parser.add_argument("--by-line", action="store_true", help="gensim's sentences are lines, not paragraphs")
    parser.add_argument("--seed", type=int, default=1, help="gensim's")
    parser.add_argument("--keep", type=Path, help="gensim's vectors are saved here, or read if they exist")
    options = parser.parse_args()

    if options.keep and options.keep.exists():
        theirs = KeyedVectors.load_word2vec_format(options.keep)
    else:
        theirs = train_gensim(options.project, options.by_line, options.seed)
        if options.keep:
            theirs.save_word2vec_format(options.keep)
    ours = KeyedVectors.load_word2vec_format(options.project / "models" / "vectors.txt")
    shared = [word for word in ours.index_to_key if word in theirs]
    print(f"gradbook knows {len(ours):,} words, gensim {len(theirs):,}, and both {len(shared):,}.")

    for name, known in (("gradbook", ours), ("gensim", theirs)):
        vectors = known.vectors_for_all(shared)
        for path in options.pairs:
            _, spearman, missing = vectors.evaluate_word_pairs(path)
            print(f"{name:<9}{path.name:<22}Spearman {spearman[0]:.3f}, coverage {100 - missing:.1f}%")
        if path := options.analogies:
            accuracy, sections = vectors.evaluate_word_analogies(path)
            asked = sum(not line.startswith(":") for line in path.read_text(encoding="utf-8").splitlines())
            answered = len(sections[-1]["correct"]) + len(sections[-1]["incorrect"])
            print(f"{name:<9}{path.name:<22}accuracy {accuracy:.3f}, coverage {answered / asked:.1%}")


if __name__ == "__main__":
    main()
