"""Tunes a small torch network on scikit-learn's digits, with two worker processes.

Start `leadline serve` first. Run this again, or on other machines, and it joins the same study.
"""

import argparse
import multiprocessing

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

import leadline

SPACE = {
    "lr": leadline.Float(1e-4, 1.0, log=True),
    "width": leadline.Int(8, 256, log=True),
    "dropout": leadline.Float(0, 0.6, step=0.05),
    "batch": leadline.Ordinal([32, 64, 128, 256]),
    "optimizer": leadline.Categorical(["adam", "sgd"]),
    "momentum": leadline.Float(0, 0.99, when={"optimizer": ["sgd"]}),
}
EPOCHS = 8

images, labels = load_digits(return_X_y=True)
train_x, valid_x, train_y, valid_y = train_test_split(
    torch.tensor(images / 16).float(), torch.tensor(labels), random_state=0
)


def validation_loss(trial: leadline.Trial) -> torch.Tensor:
    p = trial.params
    torch.manual_seed(trial.seed)
    network = nn.Sequential(
        nn.Linear(64, p["width"]), nn.ReLU(), nn.Dropout(p["dropout"]), nn.Linear(p["width"], 10)
    )
    if p["optimizer"] == "adam":
        optimizer = torch.optim.Adam(network.parameters(), p["lr"])
    else:
        optimizer = torch.optim.SGD(network.parameters(), p["lr"], momentum=p["momentum"])
    for epoch in range(1, EPOCHS + 1):
        network.train()
        for batch in torch.randperm(len(train_x)).split(p["batch"]):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(train_x[batch]), train_y[batch]).backward()
            optimizer.step()
        logits = network.eval()(valid_x)
        loss = nn.functional.cross_entropy(logits, valid_y)
        accuracy = (logits.argmax(dim=1) == valid_y).float().mean()
        if trial.report(loss, step=epoch, metrics={"accuracy": accuracy}):
            break
    return loss


def work(study: leadline.Study, show_progress: bool) -> None:
    torch.set_num_threads(1)
    study.optimize(validation_loss, progress=show_progress)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="digits")
    parser.add_argument("--budget", type=int, default=60)
    arguments = parser.parse_args()
    study = leadline.Client().study(arguments.name, SPACE, budget=arguments.budget, update=True)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.starmap(work, [(study, True), (study, False)], chunksize=1)
        pool.close()
        pool.join()
    print(study.best())
