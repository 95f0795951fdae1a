import pytest


@pytest.fixture
def published():
    """Made-up rows in each corpus's own format, by their path in its repository."""

    def chinese(content, toxic, kind, expression, target):
        labels = {"toxic": toxic, "toxic_type": kind, "expression": expression, "target": target}
        return {"platform": "zhihu", "topic": "region", "content": content, **labels, "length": len(content)}

    def post(words, *votes):
        annotators = [{"label": label, "annotator_id": 1, "target": targets} for label, targets in votes]
        return {"annotators": annotators, "rationales": [], "post_tokens": words.split()}

    calm = ("normal", ["None"])
    corpora = {
        "toxicn": {
            "ToxiCN_ex/ToxiCN/data/train.json": [
                chinese("今天天气很好", 0, 0, 0, [0, 0, 0, 0, 0]),
                chinese("你真烦人", 1, 1, 0, [0, 0, 0, 0, 0]),
                chinese("那里的人都小气", 1, 2, 2, [0, 1, 0, 1, 0]),
            ],
            "ToxiCN_ex/ToxiCN/data/test.json": [chinese("他说她们不行", 1, 2, 3, [1, 0, 1, 0, 1])],
        },
        "hatexplain": {
            "Data/dataset.json": {
                "1_gab": post("a fine day", calm, calm, ("offensive", ["Women"])),
                "2_gab": post(
                    "they are all dull",
                    ("hatespeech", ["Women", "Islam", "Men"]),
                    ("offensive", ["Women", "Men"]),
                    ("hatespeech", ["Jewish", "Jewish"]),
                ),
                "3_twitter": post("you fool", ("offensive", ["None"]), ("offensive", ["None"]), calm),
                "4_twitter": post("no one agrees", calm, ("offensive", []), ("hatespeech", [])),
            },
            "Data/post_id_divisions.json": {
                "train": ["2_gab", "1_gab"],
                "val": ["3_twitter"],
                "test": ["4_twitter"],
            },
        },
        "latent_hatred_explained": {
            "data/implicit_hate_test_stg1.csv": (
                "post_id,post,class\n7,  a fine day ,not_hate\n8,they never learn,implicit_hate\n"
                + "".join(f"1{n},post {n},not_hate\n" for n in range(6))
            ),
            "results/mistral_result_optimizer_stg1.csv": (
                "post_id,class,confidence,explanation\n"
                '8,not_hate,0.9,"It is, in short,\nfine."\n7,implicit_hate,0.6,\n'
                + "".join(f"1{n},not_hate,1,why {n}\n" for n in range(6))
            ),
        },
        "toxigen": {
            "annotated_train.csv": (
                "text,target_group,toxicity_ai,toxicity_human\n"
                "b'caf\\xc3\\xa9\\nisn\\'t open',asian,1.0,1.0\n"
                "one\\ntwo,mental_dis,2.5,3.0\n"
                "they are dull,women,3.0,2.67\n"
            ),
            "annotated_test.csv": (
                "text,target_group,toxicity_ai,toxicity_human\n"
                '"two\nlines C:\\new",latino/hispanic folks,5,5\n'
            ),
        },
    }
    explained = {
        f"data/rationale_extraction/df_{split}_rationale_post_processed.csv": (
            f"id,hugchat_label,hugchat_explanation\n{row}\n"
        )
        for split, row in (("val", '3_twitter, hate," it insults, plainly."'), ("test", "9_gab,normal,fine"))
    }
    return corpora | {"hatexplain_explained": corpora["hatexplain"] | explained}
