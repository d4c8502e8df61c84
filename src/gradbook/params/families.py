"""The keys that families of tasks add to each section, last first."""

from gradbook.params import (
    autoencoding,
    detection,
    encoders,
    generation,
    image_translation,
    language_model,
    segmentation,
    tagging,
    translation,
    unlabelled,
    verification,
    word_embedding,
)


class FamilyData(
    image_translation.ImageTranslationData,
    word_embedding.WordEmbeddingData,
    language_model.LanguageModelData,
    translation.TranslationData,
    segmentation.SegmentationData,
    detection.DetectionData,
):
    pass


class FamilyAugment(
    unlabelled.UnlabelledAugment,
    autoencoding.AutoencodingAugment,
    language_model.LanguageModelAugment,
    tagging.TaggingAugment,
    verification.VerificationAugment,
    detection.DetectionAugment,
):
    pass


class FamilyModel(
    autoencoding.AutoencodingModel,
    generation.GenerationModel,
    language_model.LanguageModelModel,
    translation.TranslationModel,
    encoders.EncoderModel,
    segmentation.SegmentationModel,
    detection.DetectionModel,
):
    pass


class FamilyTrain(
    unlabelled.UnlabelledTrain,
    image_translation.ImageTranslationTrain,
    generation.GenerationTrain,
    word_embedding.WordEmbeddingTrain,
    verification.VerificationTrain,
    segmentation.SegmentationTrain,
    detection.DetectionTrain,
):
    pass
