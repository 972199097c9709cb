"""The same job in Spark MLlib on every local core: python spark_mllib.py DATA.csv TARGET.

MLlib has no redundancy-aware selector, so this selects ten features by chi-squared.
"""

import sys

from pyspark.ml import Pipeline
from pyspark.ml.classification import LinearSVC, LogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import (
    ChiSqSelector,
    OneHotEncoder,
    QuantileDiscretizer,
    StringIndexer,
    VectorAssembler,
)
from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.master("local[*]")
    .config("spark.driver.memory", "8g")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .getOrCreate()
)
spark.sparkContext.setLogLevel("ERROR")
target = sys.argv[2]
table = spark.read.csv(sys.argv[1], header=True, inferSchema=True).cache()
train, test = table.randomSplit([0.8, 0.2], seed=0)
text_columns = [name for name, dtype in table.dtypes if dtype == "string" and name != target]
numeric_columns = [name for name, dtype in table.dtypes if dtype != "string" and name != target]


def add_suffix(names: list[str], suffix: str) -> list[str]:
    return [name + suffix for name in names]


selection = Pipeline(
    stages=[
        StringIndexer(inputCols=text_columns, outputCols=add_suffix(text_columns, "_bin")),
        QuantileDiscretizer(
            numBuckets=16, inputCols=numeric_columns, outputCols=add_suffix(numeric_columns, "_bin")
        ),
        VectorAssembler(
            inputCols=add_suffix(numeric_columns + text_columns, "_bin"), outputCol="bins"
        ),
        ChiSqSelector(numTopFeatures=10, featuresCol="bins", labelCol=target, outputCol="top"),
    ]
).fit(train)
selected_names = [
    (numeric_columns + text_columns)[i] for i in selection.stages[-1].selectedFeatures
]
selected_text_columns = [name for name in selected_names if name in text_columns]
input_columns = [name for name in selected_names if name in numeric_columns] + add_suffix(
    selected_text_columns, "_hot"
)
encoding = Pipeline(
    stages=[
        selection.stages[0],
        OneHotEncoder(
            inputCols=add_suffix(selected_text_columns, "_bin"),
            outputCols=add_suffix(selected_text_columns, "_hot"),
        ),
        VectorAssembler(inputCols=input_columns, outputCol="features"),
    ]
).fit(train)
train, test = (
    encoding.transform(partition).select("features", target).cache() for partition in (train, test)
)
for estimator in LogisticRegression(labelCol=target), LinearSVC(labelCol=target):
    scores = estimator.fit(train).transform(test)
    print(type(estimator).__name__, BinaryClassificationEvaluator(labelCol=target).evaluate(scores))
print(selected_names)
