"""What each page takes for granted, and the few commands that no test can run.

Here `made MAKER COUNT DATA [ONE [MANY]]` writes made-up files, `change KEY=VALUE...` edits params.yaml, and
`dvc repro` runs the stages in this process.
"""

from dataclasses import dataclass, field

# By how they start. They are still parsed, and what follows them in their block still runs.
NOT_RUN = {
    "pip install": "an install",
    "uv run pytest": "the tests themselves",
    "uv run --extra cuda": "needs a GPU",
    "export KERAS_BACKEND=jax": "belongs to an install; .ci/run does both",
    "export TF_CONFIG": "needs a second machine",
    "export GRADBOOK_SEARCH_STORAGE": "needs a database server",
    r"(KERAS_BACKEND=\w+ )?python benchmarks/": "a full benchmark",
    "gradbook init fashion --data tfds:": "needs all of Fashion-MNIST, which tests/data/test_tfds.py reads",
    r"cd pipelines/studies/(?!04_)\w+ && uv run dvc repro": "a full study; one stands for the twenty",
}
TINY = "train.epochs=1 train.device=cpu train.precision=float32 model.pretrained=null"


@dataclass(frozen=True)
class Scene:
    before: str = ""  # commands, one to a line
    tiny: str = ""  # settings for `init`, beyond TINY
    real_dvc: bool = False  # else the page's `dvc repro` too stands for the stages
    edit: str = "change train.learning_rate=0.02"  # what $EDITOR does
    names: str = ""  # Python that defines what the page's own leaves to the reader
    module: str = ""  # the file in which the reader keeps the page's last Python block
    stand_ins: dict[str, str] = field(default_factory=dict)  # for what would be downloaded, or take long
    after_yaml: str = "dvc repro"  # puts the page's params to use


MLP = "model.architecture=mlp model.units=[8]"
CUSTOMERS = "made table 300 customers.csv - new_customers.csv && sed -i 1s/label/churned/ customers.csv"
PROJECT = f"{CUSTOMERS} && gradbook init . --data customers.csv --target churned"
TRAINED = f"{PROJECT} && dvc repro"
COMMITTED = "git add -A && git commit -qm start"
DIGITS = """python -c "import numpy as np, sklearn.datasets as d; a = d.load_digits(); {}" """
PIXELS = "x=(a.images[:300] * 15).astype('uint8')"
OWN_CODE = """import keras
def network(inputs, width): return keras.layers.Dense(width)(inputs)
focal = keras.losses.CategoricalFocalCrossentropy(from_logits=True)
class Notify(keras.callbacks.Callback): pass
"""

SCENES = {
    "README.md": Scene(
        f"""
        cp -a "$ROOT"/{{src,params.yaml,dvc.yaml,dvc.lock,.gitignore,.dvcignore}} .
        mkdir .dvc && cp "$ROOT"/.dvc/{{config,.gitignore}} .dvc
        change {TINY} {MLP} train.examples=300
        gradbook prepare && gradbook train && gradbook evaluate && rm -r data models reports
        git init -q && {COMMITTED}
        {CUSTOMERS}
        """,
        MLP,
        real_dvc=True,
        names="import pandas; raw_inputs = pandas.read_csv('new_customers.csv')",
    ),
    "ablations.md": Scene(PROJECT, MLP),
    "autoencoding.md": Scene("made table 300 readings.csv - today.csv"),
    "comparing.md": Scene(TRAINED, MLP),
    "detection.md": Scene("made boxes 24 BCCD - new_photos", "data.image_size=64"),
    "diagnosis.md": Scene(f"{TRAINED} && cp reports/errors.csv tagged.csv", MLP),
    "explaining.md": Scene(
        """
        made images 60 flowers photo.png && mv flowers/class_0 flowers/roses && mv photo.png photo.jpg
        made images 3 more_photos
        gradbook init . --data flowers && gradbook prepare && gradbook train
        """,
        "model.architecture=convnet model.channels=[4] data.image_size=16",
        after_yaml="gradbook train",
    ),
    "generation.md": Scene(DIGITS.format(f"np.savez('mnist.npz', {PIXELS}, y=a.target[:300])")),
    "image-translation.md": Scene("made pairs 24 ~/facades - new_maps"),
    "images.md": Scene(
        "made images 60 photos new_photo.jpg", "model.pretrained=$TINY_RESNET data.image_size=32"
    ),
    "language-model.md": Scene(
        "made corpus 200 input.txt && echo 'ROMEO: To be, or not to be' >>input.txt",
        "model.embedding=16 model.depth=1",
    ),
    "layers.md": Scene(),
    "performance.md": Scene(),
    "pipeline.md": Scene(
        f"{TRAINED} && dvc commit --force",
        MLP,
        real_dvc=True,
        stand_ins={"epochs=60": "epochs=2"},
        names=f"open('own.py', 'w').write({OWN_CODE!r})",
        after_yaml="change train.continue_from=null train.epochs=2 model.units=null && dvc repro",
    ),
    "predicting.md": Scene(
        """
        made table 300 parts.csv - new_parts.csv && sed -i 's/True$/defect/; s/False$/sound/' parts.csv
        made images 30 photos
        gradbook init factory --data photos && (cd factory && gradbook prepare && gradbook train)
        gradbook init . --data parts.csv --target label && gradbook prepare && gradbook train
        """,
        "model.architecture=linear",
        names="import glob, pandas; frame = pandas.DataFrame({'image': glob.glob('photos/*/*.png')})",
        module="mine.py",
    ),
    "scaling.md": Scene(f"{PROJECT} && gradbook prepare", MLP),
    "search.md": Scene(
        f"{TRAINED} && change search.trials=2 search.finalists=1 search.seeds=2",
        MLP,
        stand_ins={"trials: 40": "trials: 2"},
        after_yaml="",
    ),
    "segmentation.md": Scene("made masks 24 ~/cells - new_images", "data.image_size=32"),
    "shipping.md": Scene(
        f"""
        made table 400 all.csv && cut -d, -f1,9,10 all.csv | sed 1s/.*/age,plan,churned/ >rows.csv
        mkdir -p data/raw && head -300 rows.csv >data/raw/customers.csv
        sed 2,300d rows.csv | tee new.csv >last_week.csv
        gradbook init . --data data/raw --target churned --set split.stable=true && dvc repro
        dvc add data/raw && dvc commit --force && dvc remote add -d storage ../storage
        {COMMITTED} && git tag deployed
        """,
        MLP,
        real_dvc=True,
        edit='tail -n +2 new.csv >>"$1"',
    ),
    "studies.md": Scene(
        """
        mkdir -p pipelines/studies && cp -r "$ROOT"/pipelines/studies/04_* pipelines/studies
        cd pipelines/studies/04_* && change study.seeds=1 study.tune={} train.epochs=1 train.examples=200
        """
    ),
    "tagging.md": Scene(
        r"""
        made tagged 150 all.tsv sentences.txt && mkdir UD_English-EWT
        awk 'NF {$0 = ++n "\t" $1 "\t_\t" $2 "\t_\t_\t_\t_\t_\t_"} !NF {n = 0} 1' all.tsv >all.conllu
        mv all.conllu UD_English-EWT
        """
    ),
    "text.md": Scene(
        "made texts 150 reviews.csv - new_reviews.csv",
        stand_ins={"sentence-transformers/all-MiniLM-L6-v2": "$TINY_BERT"},
    ),
    "translation.md": Scene(
        """
        made translated 100 pairs.tsv new.de
        mkdir corpus && cut -f1 pairs.tsv >corpus/all.de && cut -f2 pairs.tsv >corpus/all.en
        """,
        "model.embedding=16 model.depth=1",
    ),
    "unlabelled.md": Scene(
        DIGITS.format(f"a.target[100:] = -1; np.savez('few_labels.npz', {PIXELS}, y=a.target[:300])")
        + "\nmade images 60 photos && made images 60 labelled_photos",
        "model.architecture=auto",
    ),
    "verification.md": Scene(
        "made identities 100 photos door/1.jpg && made identities 20 staff",
        names="import glob; images = glob.glob('photos/class_9/*.png')",
    ),
    "word-vectors.md": Scene(
        "made corpus 1000 corpus.txt && sed -i '1~10s/$/ horse man king woman/' corpus.txt",
    ),
    "your-data.md": Scene(f"{CUSTOMERS} && made images 30 web_photos && made images 30 factory_photos"),
}
