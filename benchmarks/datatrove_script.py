"""What a datatrove user would write in place of `twinsift dedupe SHARDS -o KEPT/`.

These are the four stages and the settings of its MinHash example, on two local workers. The
example's token count and its file of removed rows are left out, and nothing is compressed.

Usage: python benchmarks/datatrove_script.py SHARDS KEPT SCRATCH spacy|split
"""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.typeshelper import Languages
from datatrove.utils.word_tokenizers import WordTokenizer

WORKERS = 2


class Split(WordTokenizer):
    """The quickest tokenizer there can be. datatrove has removed the punctuation by then."""

    sent_tokenize = span_tokenize = None

    def word_tokenize(self, text: str) -> list[str]:
        return text.split()


if __name__ == "__main__":
    shards, kept, scratch, tokenizer = sys.argv[1:]
    language = {"spacy": Languages.english, "split": Split()}[tokenizer]
    # These bands find 92% of the pairs at 0.8.
    config = minhash.MinhashConfig(n_grams=5, num_buckets=14, hashes_per_bucket=8)
    signatures, buckets, drops = (f"{scratch}/{name}" for name in ("signatures", "pairs", "drops"))
    reader, writer = JsonlReader(shards), JsonlWriter(kept, compression=None)
    stages = [
        (WORKERS, [reader, minhash.MinhashDedupSignature(signatures, config, language)]),
        (config.num_buckets, [minhash.MinhashDedupBuckets(signatures, buckets, config=config)]),
        (1, [minhash.MinhashDedupCluster(buckets, drops, config)]),
        (WORKERS, [reader, minhash.MinhashDedupFilter(drops), writer]),
    ]
    for number, (tasks, pipeline) in enumerate(stages):
        logs = f"{scratch}/logs/{number}"
        LocalPipelineExecutor(pipeline, tasks, min(tasks, WORKERS), logs).run()
