"""Each tool from raw strings to keep flags, and to pairs: 5-word shingles, Jaccard 0.8.

The peers use 128 hashes and their batch calls, as their documentation advises.
"""

import datasketch
import gaoya
import rensa

import twinsift

THRESHOLD, HASHES, BANDS, SHINGLE = 0.8, 128, 16, 5


def shingles(text):
    words = text.lower().split()
    return list(map(" ".join, zip(*(words[k:] for k in range(SHINGLE)), strict=False))) or [
        " ".join(words)
    ]


def keep_first(neighbours):
    keep = [True] * len(neighbours)
    for item, found in enumerate(neighbours):
        if keep[item] and len(found) > 1:
            for other in found:
                if other > item:
                    keep[other] = False
    return keep


def pairs_of(neighbours):
    return {
        (item, other) for item, found in enumerate(neighbours) for other in found if item < other
    }


def gaoya_neighbours(texts):
    index = gaoya.minhash.MinHashStringIndex(
        32, THRESHOLD, BANDS, HASHES // BANDS, None, "word", True, (SHINGLE, SHINGLE), "smallvec"
    )
    # Texts shorter than a shingle all get one signature, and would make it quadratic. Leaving them
    # out favours it: their copies go unfound, and take no time.
    long = [item for item, text in enumerate(texts) if text.count(" ", 0, 200) >= SHINGLE - 1]
    chosen = [texts[item] for item in long]
    index.par_bulk_insert_docs(long, chosen)
    neighbours = [()] * len(texts)
    for item, found in zip(long, index.par_bulk_query(chosen), strict=True):
        neighbours[item] = found
    return neighbours


def rensa_keep(texts):
    deduplicator = rensa.RMinHashDeduplicator(THRESHOLD, HASHES, use_lsh=True)
    return deduplicator.add_pairs((str(item), shingles(text)) for item, text in enumerate(texts))


def rensa_rho_keep(texts):
    """The bulk pipeline of its own headline benchmark, which samples the shingles."""
    matrix = rensa.RMinHash.digest_matrix_from_token_sets_rho(map(shingles, texts), HASHES, 42)
    flags = rensa.RMinHashLSH(THRESHOLD, HASHES, 8).query_duplicate_flags_matrix_one_shot(matrix)
    return [not flag for flag in flags]


def rensa_neighbours(texts):
    sketches = rensa.RMinHash.from_token_sets(map(shingles, texts), HASHES, 42)
    index = rensa.RMinHashLSH(THRESHOLD, HASHES, BANDS)
    index.insert_many(sketches)
    return [
        [other for other in found if sketch.jaccard(sketches[other]) >= THRESHOLD]
        for sketch, found in zip(sketches, index.query_all(sketches), strict=True)
    ]


def datasketch_sketches(texts):
    tokens = ([shingle.encode() for shingle in shingles(text)] for text in texts)
    return enumerate(datasketch.MinHash.generator(tokens, num_perm=HASHES))


def datasketch_keep(texts):
    index, keep = datasketch.MinHashLSH(THRESHOLD, HASHES), []
    for item, sketch in datasketch_sketches(texts):
        keep.append(not index.query(sketch))
        if keep[-1]:
            index.insert(item, sketch)
    return keep


def datasketch_pairs(texts):
    index, pairs = datasketch.MinHashLSH(THRESHOLD, HASHES), set()
    for item, sketch in datasketch_sketches(texts):
        pairs.update((other, item) for other in index.query(sketch))
        index.insert(item, sketch)
    return pairs


def twinsift_pairs(texts):
    return set(twinsift.dedupe(texts, conflicts=False).pairs().select("id_a", "id_b").rows())


KEEP = {
    "twinsift": lambda texts: twinsift.dedupe(texts, progress=False).table["keep"],
    "gaoya": lambda texts: keep_first(gaoya_neighbours(texts)),
    "rensa": rensa_keep,
    "rensa (rho)": rensa_rho_keep,
    "datasketch": datasketch_keep,
}
PAIRS = {
    "twinsift": twinsift_pairs,
    "gaoya": lambda texts: pairs_of(gaoya_neighbours(texts)),
    "rensa": lambda texts: pairs_of(rensa_neighbours(texts)),
    "datasketch": datasketch_pairs,
}
